"""The paid enrichers of AWS and Sightengine, under Nuxeo AI's names."""

from typing import Any

from corpusmill.enrichers.media_types import PHOTOS, RECORDINGS, TEXTS, VIDEOS
from corpusmill.service import Service

_AWS_SECRETS = tuple(
    f"AWS_{name}"
    for name in (
        *("ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "SESSION_TOKEN", "SHARED_CREDENTIALS_FILE"),
        *("CONTAINER_CREDENTIALS_RELATIVE_URI", "CONTAINER_CREDENTIALS_FULL_URI"),
        *("CONTAINER_AUTHORIZATION_TOKEN", "CONTAINER_AUTHORIZATION_TOKEN_FILE", "WEB_IDENTITY_TOKEN_FILE"),
    )
)
_MAX_RECORDING = 8 * 1024**3

_PHOTO = {"accepts": PHOTOS}
_SCAN = {"accepts": (*PHOTOS, "application/pdf")}
_TEXT = {"input": "text", "accepts": TEXTS}
_VIDEO = {"accepts": VIDEOS, "max_size": _MAX_RECORDING}
# A transcript with its uncertain words taken out would misquote the speaker.
_SPEECH = {"accepts": RECORDINGS, "max_size": _MAX_RECORDING, "min_confidence": 0.0}


def _aws(name: str, task: str, kind: str, takes: dict[str, Any], description: str, **options: Any) -> Service:
    return Service(
        name=f"aws.{name}",
        version="0.1",
        kind="enricher",
        provider={"type": "aws", "task": task},
        label_kind=kind,
        description=description,
        options=options,
        secrets=_AWS_SECRETS,
        paid=True,
        **{"min_confidence": 0.7, **takes},
    )


def _sightengine(name: str, models: str, description: str) -> Service:
    return Service(
        name=name,
        version="0.1",
        kind="enricher",
        provider={"type": "sightengine"},
        label_kind="/classification/imageProperties",
        description=description,
        options={"models": models.split()},
        secrets=("SIGHTENGINE_API_USER", "SIGHTENGINE_API_SECRET"),
        paid=True,
        accepts=PHOTOS,
        min_confidence=0.75,
    )


_LABELS, _PRINT = "/classification/imageLabels", "/classification/imageText"
_FACE, _CELEBRITY = "/tagging/face", "/tagging/celebrity"

# fmt: off
SERVICES = [
    _aws("imageLabels", "rekognition.image_labels", _LABELS, _PHOTO,
         "Name the objects and scenes in a photo.", max_labels=200),
    _aws("unsafeImages", "rekognition.unsafe_images", _LABELS, _PHOTO,
         "Flag explicit, violent and other unsafe photos."),
    _aws("textDetection", "rekognition.text_detection", "/tagging/imageText", _PHOTO,
         "Find lines and words in a photo."),
    _aws("faceDetection", "rekognition.face_detection", _FACE, _PHOTO,
         "Find faces in a photo, with their features."),
    _aws("celebrityDetection", "rekognition.celebrity_detection", _CELEBRITY, _PHOTO,
         "Name the well-known people in a photo."),
    _aws("documentText", "textract.document_text", _PRINT, _SCAN,
         "Read the text of a scan or a PDF."),
    _aws("documentAnalyze", "textract.document_analyze", _PRINT, _SCAN,
         "Read the text, tables and forms of a scan or a PDF.", features=["TABLES", "FORMS"]),
    _aws("textSentiment", "language.text_sentiment", "/classification/sentiment", _TEXT,
         "Tell whether a text is positive, negative, neutral or mixed.", language="en"),
    _aws("textKeyphrase", "language.text_keyphrase", "/classification/keyphrase", _TEXT,
         "Find a text's key phrases.", language="en"),
    _aws("textEntities", "language.text_entities", "/classification/entities", _TEXT,
         "Find the people, places, organisations and dates in a text.", language="en"),
    *(
        _aws(f"translate.en_{code}", "language.translate", "/classification/translation", _TEXT,
             f"Translate English into {language}.", source="en", target=code)
        for code, language in {"es": "Spanish", "fr": "French", "pt": "Portuguese"}.items()
    ),
    _aws("videoLabels", "rekognition.video_labels", _LABELS, _VIDEO,
         "Name the objects and scenes in a video, with their times."),
    _aws("unsafeVideo", "rekognition.unsafe_video", _LABELS, _VIDEO,
         "Flag the unsafe moments of a video."),
    _aws("videoFaceDetection", "rekognition.video_face_detection", _FACE, _VIDEO,
         "Find faces in a video."),
    _aws("videoCelebrityDetection", "rekognition.video_celebrity_detection", _CELEBRITY, _VIDEO,
         "Name the well-known people in a video."),
    _aws("videoSegmentDetection", "rekognition.video_segment_detection", "/tagging/segment", _VIDEO,
         "Find a video's shots, credits and black frames.", segment_types=["SHOT", "TECHNICAL_CUE"]),
    _aws("transcribe", "transcribe.transcribe", "/tagging/transcribe", _SPEECH,
         "Write down the speech in a recording.", language=""),
    _sightengine("ai.imagequality", "properties",
                 "Rate a photo's sharpness, brightness and contrast with Sightengine."),
    _sightengine("ai.imagequality.all",
                 "nudity wad properties face type celebrities face-attributes scam text offensive",
                 "Rate a photo, and find faces, text and unsafe content in it, with Sightengine."),
]
# fmt: on
