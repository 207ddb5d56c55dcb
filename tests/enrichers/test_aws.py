"""Real boto3 against a loopback stand-in, whose replies are checked against AWS's API models."""

import base64
import io
import json
from functools import cache

import botocore.credentials
import botocore.session
import pytest
from botocore.validate import validate_parameters
from PIL import Image

from corpusmill import DocumentError, UnavailableError
from corpusmill.enrichers.budget import Budget, allowance_for
from corpusmill.enrichers.findings import Box, Label, Tag
from corpusmill.services.hosted import SERVICES
from support.enriching import PLACE, configure, enrich, flag, is_flag, located_photo, pairs, saved, video

AWS = {service.name.removeprefix("aws."): service for service in SERVICES}
PHOTO = (located_photo(), "image/jpeg")
EDGES, BOX = {"Left": 0.1, "Top": 0.2, "Width": 0.3, "Height": 0.4}, Box(0.1, 0.2, 0.3, 0.4)
PLACED = {"Geometry": {"BoundingBox": EDGES}, "Confidence": 90}
FACE = {"BoundingBox": EDGES, "Confidence": 90}


@cache
def output_shapes():
    apis = ("rekognition", "comprehend", "translate", "textract", "transcribe")
    models = map(botocore.session.get_session().get_service_model, apis)
    return {name: model.operation_model(name) for model in models for name in model.operation_names}


class StandIn:
    def __init__(self):
        self.replies, self.calls, self.bucket, self.uploads, self.mistakes = {}, [], {}, [], []

    def __call__(self, request):
        if "X-Amz-Target" not in request.headers:
            return self._s3(request)
        operation = request.headers["X-Amz-Target"].rpartition(".")[2]
        self.calls.append((operation, request.json))
        reply = self.replies[operation]
        reply = reply(request.json) if callable(reply) else reply.pop(0) if isinstance(reply, list) else reply
        if isinstance(reply, dict) and reply:
            try:
                validate_parameters(reply, output_shapes()[operation].output_shape)
            except Exception as error:
                self.mistakes.append(error)
        return reply

    def _s3(self, request):
        if request.method == "PUT":
            self.bucket[request.path] = request.body
            self.uploads.append(request.body)
            return b""
        return self.bucket[request.path] if request.method == "GET" else self.bucket.pop(request.path)[:0]

    def sent(self, operation):
        return [request for name, request in self.calls if name == operation]


@pytest.fixture
def aws(endpoint, monkeypatch, tmp_path):
    for name, value in {
        "ACCESS_KEY_ID": "a",
        "SECRET_ACCESS_KEY": "b",
        "EC2_METADATA_DISABLED": "true",
    }.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"):
        monkeypatch.setenv(name, str(tmp_path / "none"))
    settings = 'region = "eu-west-1"\nbucket = "staging"\nbackoff = 0\npoll_seconds = 0.01'
    configure(f'[aws]\nendpoint_url = "{endpoint.url}"\n{settings}')
    handler = endpoint.RequestHandlerClass
    monkeypatch.setattr(handler, "do_PUT", handler.do_GET, raising=False)
    endpoint.respond = stand_in = StandIn()
    yield stand_in
    assert not stand_in.mistakes


def test_image_labels(aws):
    labels = [{"Name": "Cat", "Confidence": 98.5, "Instances": [FACE]}, {"Name": "Rug", "Confidence": 60}]
    aws.replies["DetectLabels"] = {"Labels": labels}
    found = enrich(AWS["imageLabels"], PHOTO)
    assert (found.model, found.kind) == ("aws.imageLabels", "/classification/imageLabels")
    assert (found.labels, found.tags) == ([Label("Cat", 0.985)], [Tag("Cat", 0.9, "object", BOX)])
    assert found.raw == {"Labels": labels}
    assert enrich(AWS["imageLabels"], PHOTO) == found
    [request] = aws.sent("DetectLabels")
    photo = base64.b64decode(request.pop("Image")["Bytes"])
    assert request == {"MaxLabels": 200, "MinConfidence": 70}
    assert is_flag(Image.open(io.BytesIO(photo)))
    assert PLACE.encode() not in photo


def test_moderation_text_faces_and_celebrities(aws):
    traits = {"Smile": {"Value": True, "Confidence": 80}, "Beard": {"Value": False, "Confidence": 99}}
    aws.replies = {
        "DetectModerationLabels": {"ModerationLabels": [{"Name": "Weapons", "Confidence": 75}]},
        "DetectText": {"TextDetections": [{"DetectedText": "STOP", "Type": "LINE", **PLACED}]},
        "DetectFaces": {
            "FaceDetails": [{**FACE, **traits, "Emotions": [{"Type": "CALM", "Confidence": 70}]}]
        },
        "RecognizeCelebrities": {
            "CelebrityFaces": [{"Name": "Ada", "Id": "a1", "MatchConfidence": 95, "Face": FACE}],
            "UnrecognizedFaces": [FACE],
        },
    }
    assert enrich(AWS["unsafeImages"], PHOTO).labels == [Label("Weapons", 0.75)]
    assert enrich(AWS["textDetection"], PHOTO).tags == [Tag("STOP", 0.9, "line", BOX)]
    features = (Label("smile", 0.8), Label("calm", 0.7))
    assert enrich(AWS["faceDetection"], PHOTO).tags == [Tag("face", 0.9, "face", BOX, features=features)]
    people = [Tag("Ada", 0.95, "celebrity", BOX, reference="a1"), Tag("face", 0.9, "face", BOX)]
    assert enrich(AWS["celebrityDetection"], PHOTO).tags == people


@pytest.mark.parametrize(("format", "media_type"), [("PDF", "application/pdf"), ("TIFF", "image/tiff")])
def test_textract_reads_every_page(aws, format, media_type):
    aws.replies["DetectDocumentText"] = [
        {"Blocks": [{"Id": "1", "BlockType": "LINE", "Text": text, **PLACED}]} for text in ("One", "Two")
    ]
    scan = saved(flag(), format, save_all=True, append_images=[flag((200, 100))])
    tags = enrich(AWS["documentText"], (scan, media_type)).tags
    assert tags == [Tag("One", 0.9, "line", BOX, page=1), Tag("Two", 0.9, "line", BOX, page=2)]


def test_textract_tables_and_forms(aws):
    def block(id, type, links=(), **more):
        related = [{"Type": kind, "Ids": [other]} for kind, other in links]
        return {"Id": id, "BlockType": type, "Relationships": related, **PLACED, **more}

    blocks = [block(text, "WORD", Text=text) for text in ("Name:", "Ada", "42")]
    blocks += [
        block("key", "KEY_VALUE_SET", [("CHILD", "Name:"), ("VALUE", "value")], EntityTypes=["KEY"]),
        block("value", "KEY_VALUE_SET", [("CHILD", "Ada")], EntityTypes=["VALUE"]),
        block("cell", "CELL", [("CHILD", "42")], RowIndex=2, ColumnIndex=3),
    ]
    aws.replies["AnalyzeDocument"] = {"Blocks": blocks}
    tags = enrich(AWS["documentAnalyze"], PHOTO).tags
    assert [(tag.kind, tag.reference, tag.label) for tag in tags] == [
        ("field", "Name:", "Ada"),
        ("cell", "R2C3", "42"),
    ]
    assert aws.sent("AnalyzeDocument")[0]["FeatureTypes"] == ["TABLES", "FORMS"]


def test_sentiment_of_long_text_is_weighted_by_its_chunks(aws):
    def mood(request):
        happy = float("é" in request["Text"])
        return {"SentimentScore": {"Positive": happy, "Negative": 1 - happy, "Neutral": 0, "Mixed": 0}}

    aws.replies["DetectSentiment"] = mood
    found = enrich(AWS["textSentiment"], "é" * 2499 + "\n\n" + "x" * 500)
    assert pairs(found.labels) == [("POSITIVE", 0.833)]
    assert [len(request["Text"].encode()) for request in aws.sent("DetectSentiment")] == [5000, 500]


def test_key_phrases_and_entities_of_long_text(aws):
    text = "".join(f"Sentence {number}. " for number in range(10_000))
    aws.replies["DetectKeyPhrases"] = [
        {"KeyPhrases": [{"Text": "a ring", "Score": score}]} for score in (0.8, 0.9)
    ]
    aws.replies["DetectEntities"] = {"Entities": [{"Text": "Ada", "Type": "PERSON", "Score": 0.9}]}
    assert enrich(AWS["textKeyphrase"], text).labels == [Label("a ring", 0.9)]
    assert enrich(AWS["textEntities"], text).tags == [Tag("Ada", 0.9, "person")]
    assert "".join(request["Text"] for request in aws.sent("DetectEntities")) == text


@pytest.mark.parametrize("target", ["es", "fr", "pt"])
def test_a_translation_is_put_together_from_its_chunks(aws, target):
    languages = {"SourceLanguageCode": "en", "TargetLanguageCode": target}
    aws.replies["TranslateText"] = lambda request: {"TranslatedText": request["Text"].upper(), **languages}
    text = "\n\n".join(letter * 6000 for letter in "abc")
    assert enrich(AWS[f"translate.en_{target}"], text).labels == [Label(text.upper(), 0.95)]
    assert [request["TargetLanguageCode"] for request in aws.sent("TranslateText")] == [target] * 3


@pytest.mark.parametrize(
    ("name", "job", "items", "item", "tag"),
    [
        (
            "videoLabels",
            "LabelDetection",
            "Labels",
            {"Label": {"Name": "Cat", "Confidence": 90}},
            ("Cat", "label"),
        ),
        (
            *("unsafeVideo", "ContentModeration", "ModerationLabels"),
            *({"ModerationLabel": {"Name": "Weapons", "Confidence": 90}}, ("Weapons", "label")),
        ),
        ("videoFaceDetection", "FaceDetection", "Faces", {"Face": FACE}, ("face", "face")),
        (
            *("videoCelebrityDetection", "CelebrityRecognition", "Celebrities"),
            *({"Celebrity": {"Name": "Ada", **FACE}}, ("Ada", "celebrity")),
        ),
        (
            "videoSegmentDetection",
            "SegmentDetection",
            "Segments",
            {"ShotSegment": {"Confidence": 90}},
            ("Shot", "segment"),
        ),
    ],
)
def test_video_jobs_are_staged_polled_and_paged(aws, name, job, items, item, tag):
    def page(at):
        times = (
            {"StartTimestampMillis": at, "EndTimestampMillis": 3000}
            if items == "Segments"
            else {"Timestamp": at}
        )
        return {"JobStatus": "SUCCEEDED", items: [{**item, **times}]}

    pytest.importorskip("av")
    aws.replies[f"Start{job}"] = {"JobId": "job"}
    aws.replies[f"Get{job}"] = [{"JobStatus": "IN_PROGRESS"}, {**page(500), "NextToken": "more"}, page(2000)]
    film = (video(), "video/mp4")
    found = enrich(AWS[name], film)
    assert [(one.label, one.kind, one.confidence, one.start) for one in found.tags] == [
        (*tag, 0.9, 0.5),
        (*tag, 0.9, 2),
    ]
    assert enrich(AWS[name], film) == found
    assert aws.sent(f"Get{job}")[-1] == {"JobId": "job", "NextToken": "more"}
    assert aws.sent(f"Start{job}")[0]["Video"]["S3Object"]["Bucket"] == "staging"
    [upload] = aws.uploads
    assert PLACE.encode() not in upload
    assert not aws.bucket
    assert Budget(AWS[name].name, allowance_for(AWS[name])).spent() == 1


def test_a_failed_job_fails_its_document(aws):
    pytest.importorskip("av")
    aws.replies["StartLabelDetection"] = {"JobId": "job"}
    aws.replies["GetLabelDetection"] = {"JobStatus": "FAILED", "StatusMessage": "Unsupported codec"}
    with pytest.raises(DocumentError, match="Unsupported codec"):
        enrich(AWS["videoLabels"], (video(), "video/mp4"))
    assert not aws.bucket


@pytest.mark.parametrize("started_before", [False, True])
def test_transcribe(aws, started_before):
    def start(request):
        word = {
            "start_time": "0.5",
            "end_time": "1.0",
            "alternatives": [{"confidence": "0.6", "content": "Hello"}],
        }
        items = [
            {"type": "pronunciation", **word},
            {"type": "punctuation", "alternatives": [{"content": "."}]},
        ]
        transcript = {"results": {"transcripts": [{"transcript": "Hello."}], "items": items}}
        aws.bucket[f"/{request['OutputBucketName']}/{request['OutputKey']}"] = json.dumps(transcript).encode()
        return (400, {"__type": "ConflictException"}) if started_before else job("QUEUED")

    def job(status):
        return {"TranscriptionJob": {"TranscriptionJobStatus": status}}

    pytest.importorskip("av")
    aws.replies = {"StartTranscriptionJob": start, "DeleteTranscriptionJob": {}}
    aws.replies["GetTranscriptionJob"] = [job("IN_PROGRESS"), job("COMPLETED")]
    found = enrich(AWS["transcribe"], (video(), "video/mp4"))
    assert (found.labels, found.tags) == ([Label("Hello.", 0.6)], [Tag("Hello", 0.6, "word", None, 0.5, 1.0)])
    assert aws.uploads[0].startswith(b"fLaC")
    assert not aws.bucket


@pytest.mark.parametrize(
    ("reply", "error", "calls"),
    [
        ((400, {"__type": "ProvisionedThroughputExceededException"}), UnavailableError, 3),
        ((500, {"__type": "ThrottlingException"}), UnavailableError, 3),
        ((400, {"__type": "AccessDeniedException"}), UnavailableError, 1),
        ((400, {"__type": "UnrecognizedClientException"}), UnavailableError, 1),
        ((400, {"__type": "InvalidImageFormatException"}), DocumentError, 1),
        ((500, {"__type": "InternalServerError"}), UnavailableError, 6),
        (b"<html>A proxy's page</html>", DocumentError, 1),
    ],
)
def test_whose_fault_a_failure_is(aws, reply, error, calls):
    aws.replies["DetectLabels"] = reply
    with pytest.raises(error):
        enrich(AWS["imageLabels"], PHOTO)
    assert len(aws.calls) == calls


@pytest.mark.parametrize("instance_role", [False, True])
def test_the_metadata_address_is_a_source_of_credentials_only_by_choice(aws, monkeypatch, instance_role):
    asked = []
    monkeypatch.setattr(
        botocore.credentials.InstanceMetadataProvider, "load", lambda self: asked.append(self)
    )
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.setenv("CORPUSMILL_AWS__INSTANCE_ROLE", str(instance_role).lower())
    with pytest.raises(UnavailableError, match="Unable to locate credentials"):
        enrich(AWS["imageLabels"], PHOTO)
    assert bool(asked) == instance_role
