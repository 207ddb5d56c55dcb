"""Video and sound, through FFmpeg's libraries: frames, samples, and copies without metadata."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from corpusmill.errors import DocumentError, Skip, missing_extra

if TYPE_CHECKING:
    from av.container import InputContainer
    from av.video.frame import VideoFrame
    from av.video.stream import VideoStream

SAMPLE_RATE = 16_000

# A playlist could make FFmpeg read other files or addresses, so only plain containers are opened.
_CONTAINERS = "mov,matroska,avi,mpeg,mpegts,flv,asf,mxf,dv,ogg,wav,w64,aiff,au,caf,flac,mp3,aac,ac3,amr,gif"
_WRITERS = {
    "video/mp4": "mp4",
    "video/quicktime": "mov",
    "video/webm": "webm",
    "video/x-matroska": "matroska",
    "video/x-msvideo": "avi",
    "video/mpeg": "mpeg",
    "video/ogg": "ogg",
    "video/x-ms-wmv": "asf",
    "audio/mpeg": "mp3",
    "audio/wav": "wav",
    "audio/flac": "flac",
    "audio/ogg": "ogg",
    "audio/mp4": "mp4",
    "audio/aac": "adts",
    "audio/aiff": "aiff",
}


@contextmanager
def _opened(data: bytes) -> Iterator["InputContainer"]:
    try:
        import av
    except ImportError as error:
        raise missing_extra("Reading video and sound", "media") from error
    options = {"format_whitelist": _CONTAINERS}
    try:
        with av.open(io.BytesIO(data), "r", container_options=options, metadata_errors="ignore") as container:
            yield container
    except av.FFmpegError as error:
        raise DocumentError("recording", "unreadable", f"FFmpeg cannot read it: {error.strerror}") from error


def _video(container: "InputContainer") -> "VideoStream":
    if not container.streams.video:
        raise Skip("recording", "no_video", "The file has no picture.")
    return container.streams.video[0]


def _sound(container: "InputContainer") -> Any:
    if not container.streams.audio:
        raise Skip("recording", "no_sound", "The file has no sound.")
    return container.streams.audio[0]


def frames(data: bytes, count: int) -> Iterator[tuple[float, Image.Image]]:
    """Upright pictures from the middle of `count` equal parts of a video, each with its second."""
    with _opened(data) as container:
        stream = _video(container)
        unit, first = float(stream.time_base or 1), stream.start_time or 0
        length = stream.duration or (container.duration or 0) / 1e6 / unit
        if not length:
            # A browser's or a live recording states no duration.
            length = max((packet.pts or 0 for packet in container.demux(stream)), default=first) - first
        shown = None
        for part in range(count):
            frame = _frame_at(container, stream, first + int(length * (part + 0.5) / count))
            if frame is not None and (shown is None or frame.pts != shown.pts):
                shown = frame
                yield round(((frame.pts or first) - first) * unit, 3), _upright(frame, stream)
        if shown is None:
            raise DocumentError("recording", "unreadable", "No frame of the video can be decoded.")


def _frame_at(container: "InputContainer", stream: "VideoStream", time: int) -> "VideoFrame | None":
    """The first frame from `time` on, or else the last one."""
    back = 0
    while True:
        place, frame, passed = time - back, None, 0
        container.seek(max(0, place), stream=stream)
        for frame in container.decode(stream):
            if frame.pts is None or frame.pts >= time:
                break
            passed += 1
        if passed or (frame and frame.pts == time) or place <= 0:
            return frame
        # In a stream without an index, such as a camcorder's, the key frame comes after the place sought.
        back = 4 * back or int(1 / (stream.time_base or 1))


def _upright(frame: "VideoFrame", stream: "VideoStream") -> Image.Image:
    width = round(frame.width * (stream.sample_aspect_ratio or 1))
    pixels = frame.to_ndarray(format="rgb24", width=width, height=frame.height)
    return Image.fromarray(pixels).rotate(frame.rotation, expand=True)


def samples(data: bytes) -> Iterator[NDArray[np.float32]]:
    """The sound as one channel at `SAMPLE_RATE`, in short pieces."""
    with _opened(data) as container:
        import av

        resampler = av.AudioResampler("flt", "mono", SAMPLE_RATE)
        for frame in _then_none(container.decode(_sound(container))):
            for piece in resampler.resample(frame):
                yield np.asarray(piece.to_ndarray()[0], dtype=np.float32)


def without_tags(data: bytes, media_type: str) -> bytes:
    """The same pictures and sound in the same kind of file, without tags, cover art or data tracks."""
    if media_type not in _WRITERS:
        raise Skip("media_type", media_type, f"The position cannot be removed from {media_type}")
    copy = io.BytesIO()
    with _opened(data) as container:
        import av

        cover = av.stream.Disposition.attached_pic
        pictures = (stream for stream in container.streams.video if not stream.disposition & cover)
        streams: list[Any] = [*pictures, *container.streams.audio]
        try:
            # Without `bitexact` each copy would get a random serial number, and miss the cache.
            with av.open(
                copy, "w", _WRITERS[media_type], container_options={"fflags": "+bitexact"}
            ) as output:
                copies = {stream.index: output.add_stream_from_template(stream, True) for stream in streams}
                for packet in container.demux(streams):
                    if packet.size:
                        packet.stream = copies[packet.stream.index]
                        output.mux(packet)
        except ValueError as error:
            raise DocumentError("recording", "unreadable", f"It cannot be copied: {error}") from error
    return copy.getvalue()


def write_flac(data: bytes, path: Path) -> None:
    """The sound alone."""
    with _opened(data) as container:
        import av

        sound = _sound(container)
        with av.open(path, "w", format="flac") as output:
            track = output.add_stream("flac", SAMPLE_RATE, layout="mono")
            for frame in _then_none(container.decode(sound)):
                output.mux(track.encode(frame))


def write_mp4(data: bytes, path: Path) -> None:
    """H.264 and the sound, without the tags and tracks in which cameras note their position."""
    with _opened(data) as container:
        import av

        video = _video(container)
        with av.open(path, "w", format="mp4") as output:
            kept = [sound for sound in container.streams.audio[:1] if sound.codec_context.name == "aac"]
            reencode = video.codec_context.name != "h264" or container.format.name == "avi"
            streams: list[Any] = kept if reencode else [video, *kept]
            encoder = _H264(output, video) if reencode else None
            copies = {stream.index: output.add_stream_from_template(stream) for stream in streams}
            for packet in container.demux(video, *kept):
                if encoder and packet.stream is video:
                    encoder.add(packet.decode())
                elif packet.size and (encoder is None or encoder.started):
                    packet.stream = copies[packet.stream.index]
                    output.mux(packet)
            if encoder:
                encoder.finish()


class _H264:
    """Encodes upright pictures. The track's size is known only once the first one is decoded."""

    def __init__(self, output: Any, source: "VideoStream") -> None:
        self._output, self._source = output, source
        self._track = output.add_stream("h264", source.average_rate or 25, options={"preset": "veryfast"})
        self._track.codec_context.time_base = source.time_base
        self.started = False

    def add(self, decoded: list[Any]) -> None:
        for frame in decoded:
            picture = frame.from_image(_upright(frame, self._source)) if frame.rotation else frame
            picture.pts, picture.time_base = frame.pts, self._source.time_base
            if not self.started:
                # H.264 takes only even sizes.
                self._track.width, self._track.height = picture.width // 2 * 2, picture.height // 2 * 2
                self.started = True
            self._output.mux(self._track.encode(picture))

    def finish(self) -> None:
        self._output.mux(self._track.encode(None))


def _then_none(decoded: Iterator[Any]) -> Iterator[Any]:
    """FFmpeg's filters and encoders give up what they hold when they are passed None."""
    yield from decoded
    yield None
