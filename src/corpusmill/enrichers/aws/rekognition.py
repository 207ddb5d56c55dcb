"""Rekognition, for photos and as jobs for video. Its scores are percentages."""

from collections.abc import Callable, Iterator
from typing import Any

import msgspec

from corpusmill.document import Document
from corpusmill.enrichers import images, recordings
from corpusmill.enrichers.aws.account import Account, Reply
from corpusmill.enrichers.chunks import best_of
from corpusmill.enrichers.findings import Box, Findings, Label, Tag
from corpusmill.errors import DocumentError

MAX_BYTES = 5_000_000
MAX_SIDE = 4096
"""Rekognition takes 10,000, but the smallest face that it finds grows with the photo."""
MIN_SIDE = 80

_TRAITS = ("Smile", "Eyeglasses", "Sunglasses", "Beard", "Mustache", "EyesOpen", "MouthOpen", "FaceOccluded")


def box(edges: Reply | None) -> Box | None:
    return Box(*(edges.get(name, 0.0) for name in ("Left", "Top", "Width", "Height"))) if edges else None


def _label(item: Reply) -> Label:
    return Label(item["Name"], item["Confidence"] / 100)


def _instances(item: Reply) -> list[Tag]:
    return [
        Tag(item["Name"], found["Confidence"] / 100, "object", box(found.get("BoundingBox")))
        for found in item.get("Instances", [])
    ]


def _face(face: Reply) -> Tag:
    features = [
        Label(trait.lower(), face[trait]["Confidence"] / 100)
        for trait in _TRAITS
        if face.get(trait, {}).get("Value")
    ]
    features += [Label(item["Type"].lower(), item["Confidence"] / 100) for item in face.get("Emotions", [])]
    if gender := face.get("Gender"):
        features.append(Label(gender["Value"].lower(), gender["Confidence"] / 100))
    if age := face.get("AgeRange"):
        features.append(Label(f"age {age['Low']}-{age['High']}", face["Confidence"] / 100))
    return Tag("face", face["Confidence"] / 100, "face", box(face["BoundingBox"]), features=tuple(features))


def _celebrity(person: Reply) -> Tag:
    edges = person.get("Face", {}).get("BoundingBox") or person.get("BoundingBox")
    confidence = person["MatchConfidence"] if "MatchConfidence" in person else person["Confidence"]
    return Tag(person["Name"], confidence / 100, "celebrity", box(edges), reference=person.get("Id", ""))


def _detect(aws: Account, doc: Document, operation: str, expected: str, **request: Any) -> Reply:
    photo = images.for_provider(doc, MAX_BYTES, MAX_SIDE, MIN_SIDE)
    return aws.ask(doc, f"rekognition.{operation}", expected, Image={"Bytes": photo}, **request)


def image_labels(aws: Account, doc: Document) -> Findings:
    request = {"MaxLabels": int(doc.options["max_labels"]), "MinConfidence": aws.min_confidence(doc)}
    reply = _detect(aws, doc, "detect_labels", "Labels", **request)
    tags = [tag for item in reply["Labels"] for tag in _instances(item)]
    return Findings(labels=[_label(item) for item in reply["Labels"]], tags=tags, raw=reply)


def unsafe_images(aws: Account, doc: Document) -> Findings:
    floor = aws.min_confidence(doc)
    reply = _detect(aws, doc, "detect_moderation_labels", "ModerationLabels", MinConfidence=floor)
    return Findings(labels=[_label(item) for item in reply["ModerationLabels"]], raw=reply)


def text_detection(aws: Account, doc: Document) -> Findings:
    reply = _detect(aws, doc, "detect_text", "TextDetections")
    tags = [
        Tag(
            item["DetectedText"],
            item["Confidence"] / 100,
            item["Type"].lower(),
            box(item["Geometry"]["BoundingBox"]),
        )
        for item in reply["TextDetections"]
    ]
    return Findings(tags=tags, raw=reply)


def face_detection(aws: Account, doc: Document) -> Findings:
    reply = _detect(aws, doc, "detect_faces", "FaceDetails", Attributes=["ALL"])
    return Findings(tags=[_face(face) for face in reply["FaceDetails"]], raw=reply)


def celebrity_detection(aws: Account, doc: Document) -> Findings:
    reply = _detect(aws, doc, "recognize_celebrities", "CelebrityFaces")
    tags = [*map(_celebrity, reply["CelebrityFaces"]), *map(_face, reply.get("UnrecognizedFaces", []))]
    return Findings(tags=tags, raw=reply)


def _video_job(aws: Account, doc: Document, job: str, items: str, **request: Any) -> Reply:
    """The reply of a job such as `label_detection`, with the `items` of all its pages."""

    def page(job_id: str, **more: str) -> Reply | None:
        reply = aws.request(doc, f"rekognition.get_{job}", "JobStatus", billed=False, JobId=job_id, **more)
        if reply["JobStatus"] == "FAILED":
            raise DocumentError("aws", "job_failed", reply.get("StatusMessage", ""))
        return reply if reply["JobStatus"] == "SUCCEEDED" else None

    def run(name: str) -> Reply:
        with aws.staged(doc, f"{name}.mp4", recordings.write_mp4) as key:
            video = {"S3Object": {"Bucket": aws.bucket, "Name": key}}
            # With the token, a run that follows a killed one joins its job and does not pay again.
            start = {"Video": video, "ClientRequestToken": name, **request}
            job_id = aws.request(doc, f"rekognition.start_{job}", "JobId", billed=True, **start)["JobId"]
            pages = [aws.poll(lambda: page(job_id))]
            while token := pages[-1].pop("NextToken", None):
                pages.append(aws.poll(lambda: page(job_id, NextToken=token)))
        return {**pages[0], items: [item for one in pages for item in one.get(items, [])]}

    return aws.job(doc, request, run)


def _timed(items: list[Reply], key: str, read: Callable[[Reply], list[Tag]]) -> Iterator[Tag]:
    for item in items:
        for tag in read(item[key]):
            yield msgspec.structs.replace(tag, start=item["Timestamp"] / 1000)


def _sightings(reply: Reply, items: str, key: str) -> Findings:
    def read(item: Reply) -> list[Tag]:
        return _instances(item) or [Tag(item["Name"], item["Confidence"] / 100, "label")]

    labels = best_of(_label(item[key]) for item in reply[items])
    return Findings(labels=labels, tags=list(_timed(reply[items], key, read)), raw=reply)


def video_labels(aws: Account, doc: Document) -> Findings:
    reply = _video_job(aws, doc, "label_detection", "Labels", MinConfidence=aws.min_confidence(doc))
    return _sightings(reply, "Labels", "Label")


def unsafe_video(aws: Account, doc: Document) -> Findings:
    floor = aws.min_confidence(doc)
    reply = _video_job(aws, doc, "content_moderation", "ModerationLabels", MinConfidence=floor)
    return _sightings(reply, "ModerationLabels", "ModerationLabel")


def video_face_detection(aws: Account, doc: Document) -> Findings:
    reply = _video_job(aws, doc, "face_detection", "Faces", FaceAttributes="ALL")
    return Findings(tags=list(_timed(reply["Faces"], "Face", lambda face: [_face(face)])), raw=reply)


def video_celebrity_detection(aws: Account, doc: Document) -> Findings:
    reply = _video_job(aws, doc, "celebrity_recognition", "Celebrities")
    tags = _timed(reply["Celebrities"], "Celebrity", lambda person: [_celebrity(person)])
    return Findings(tags=list(tags), raw=reply)


def video_segment_detection(aws: Account, doc: Document) -> Findings:
    reply = _video_job(aws, doc, "segment_detection", "Segments", SegmentTypes=doc.options["segment_types"])
    tags = []
    for segment in reply["Segments"]:
        details = segment.get("TechnicalCueSegment") or segment["ShotSegment"]
        start, end = segment["StartTimestampMillis"] / 1000, segment["EndTimestampMillis"] / 1000
        tags.append(
            Tag(details.get("Type", "Shot"), details["Confidence"] / 100, "segment", None, start, end)
        )
    return Findings(tags=tags, raw=reply)
