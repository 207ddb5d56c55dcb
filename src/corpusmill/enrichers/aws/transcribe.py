"""Transcribe. It gets the sound alone, and writes its transcript into the same bucket."""

from contextlib import suppress
from statistics import fmean

from corpusmill.document import Document
from corpusmill.enrichers import recordings
from corpusmill.enrichers.aws.account import Account, Reply
from corpusmill.enrichers.findings import Findings, Label, Tag
from corpusmill.errors import CorpusmillError, DocumentError


def transcribe(aws: Account, doc: Document) -> Findings:
    language = doc.options["language"]
    request = {"LanguageCode": language} if language else {"IdentifyLanguage": True}
    reply = aws.job(doc, request, lambda name: _run(aws, doc, f"corpusmill-{name}", request))
    words = [
        Tag(
            best["content"],
            float(best["confidence"]),
            "word",
            None,
            float(item["start_time"]),
            float(item["end_time"]),
        )
        for item in reply["results"]["items"]
        if item["type"] == "pronunciation"
        for best in item["alternatives"][:1]
    ]
    text = " ".join(part["transcript"] for part in reply["results"]["transcripts"])
    labels = [Label(text, fmean(word.confidence for word in words))] if words else []
    return Findings(labels=labels, tags=words, raw=reply)


def _run(aws: Account, doc: Document, name: str, request: Reply) -> Reply:
    def call(operation: str, expected: str, *, billed: bool = False, **more: object) -> Reply:
        return aws.request(
            doc, f"transcribe.{operation}", expected, billed=billed, TranscriptionJobName=name, **more
        )

    def finished() -> Reply | None:
        job: Reply = call("get_transcription_job", "TranscriptionJob")["TranscriptionJob"]
        return job if job["TranscriptionJobStatus"] in ("COMPLETED", "FAILED") else None

    with aws.staged(doc, f"{name}.flac", recordings.write_flac) as key:
        media = {"MediaFileUri": f"s3://{aws.bucket}/{key}"}
        output = {"OutputBucketName": aws.bucket, "OutputKey": f"{key}.json"}
        try:
            call("start_transcription_job", "TranscriptionJob", billed=True, Media=media, **output, **request)
        except DocumentError as error:
            # A run that was killed has started this very job.
            if error.what != "ConflictException":
                raise
        job = aws.poll(finished)
    transcript = aws.collect(doc, f"{key}.json") if job["TranscriptionJobStatus"] == "COMPLETED" else None
    # This frees the job's name. The transcript is paid for, so it is kept even if the role may not delete.
    with suppress(CorpusmillError):
        call("delete_transcription_job", "")
    if transcript is None:
        raise DocumentError("aws", "job_failed", job.get("FailureReason", ""))
    return transcript
