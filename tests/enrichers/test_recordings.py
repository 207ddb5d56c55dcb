import io
import json

import numpy as np
import pytest
from PIL import Image

from corpusmill import Content, Document, DocumentError, Skip
from corpusmill.document import Surroundings
from corpusmill.enrichers import recordings, speech
from corpusmill.services.renditions import storyboard
from support.enriching import PLACE, is_flag, video

av = pytest.importorskip("av")

KINDS = [("mp4", "h264"), ("mov", "mpeg4"), ("matroska", "vp8"), ("mpegts", "h264"), ("avi", "mpeg4")]


@pytest.mark.parametrize(("container", "codec"), KINDS)
def test_a_storyboard_shows_evenly_spaced_moments(container, codec):
    options = Surroundings({"frames": 3, "size": 80})
    board = storyboard(Document("a", Content(video(container, codec), "video/mp4"), surroundings=options))
    index = json.loads(board.data)
    assert [frame["time"] for frame in index] == pytest.approx([0.5, 1.5, 2.5], abs=0.21)
    pictures = [Image.open(io.BytesIO(board.files[frame["file"]])) for frame in index]
    assert [picture.size for picture in pictures] == [(80, 48)] * 3
    assert [picture.getpixel((70, 40))[1] for picture in pictures] == pytest.approx([25, 75, 125], abs=15)


def test_a_short_video_repeats_no_frame():
    times = [second for second, _ in recordings.frames(video(seconds=1), 30)]
    assert times == sorted(set(times))


@pytest.mark.parametrize("rotated", [False, True])
@pytest.mark.parametrize(("container", "codec"), KINDS[:2])
def test_a_copy_for_a_provider_is_upright_h264_without_the_place(tmp_path, container, codec, rotated):
    original = video(container, codec, rotated=rotated)
    assert PLACE.encode() in original
    recordings.write_mp4(original, tmp_path / "copy.mp4")
    copy = (tmp_path / "copy.mp4").read_bytes()
    assert PLACE.encode() not in copy
    with av.open(io.BytesIO(copy)) as file:
        assert [stream.codec_context.name for stream in file.streams] == ["h264", "aac"]
        assert "location" not in file.metadata
        assert len(list(file.decode(video=0))) == 30
    assert is_flag(next(recordings.frames(copy, 1))[1])


@pytest.mark.parametrize(("container", "codec"), KINDS[2:])
def test_other_containers_are_copied_too(tmp_path, container, codec):
    recordings.write_mp4(video(container, codec), tmp_path / "copy.mp4")
    [(second, picture)] = recordings.frames((tmp_path / "copy.mp4").read_bytes(), 1)
    assert is_flag(picture)
    assert second == pytest.approx(1.5, abs=0.21)


def test_the_sound_alone(tmp_path):
    recordings.write_flac(video(), tmp_path / "sound.flac")
    copy = (tmp_path / "sound.flac").read_bytes()
    assert PLACE.encode() not in copy
    assert sum(map(len, recordings.samples(copy))) / recordings.SAMPLE_RATE == pytest.approx(3, abs=0.2)
    with pytest.raises(Skip, match="no_sound"):
        list(recordings.samples(video(sound=False)))
    with pytest.raises(Skip, match="no_video"):
        list(recordings.frames(copy, 1))


def test_a_playlist_is_not_followed(tmp_path):
    (tmp_path / "other.mp4").write_bytes(video())
    for data in (f"ffconcat version 1.0\nfile {tmp_path}/other.mp4\n".encode(), b"", video()[:500]):
        with pytest.raises(DocumentError, match="recording:unreadable"):
            list(recordings.frames(data, 1))


def test_long_sound_is_cut_in_its_pauses_and_loses_nothing():
    rate = recordings.SAMPLE_RATE
    sound = np.ones(70 * rate, np.float32)
    sound[27 * rate : 27 * rate + rate // 4] = 0
    starts, parts = zip(*speech.windows(np.array_split(sound, 999)), strict=True)
    assert 27 <= starts[1] <= 27.25
    assert max(map(len, parts)) <= speech.WINDOW
    assert np.array_equal(np.concatenate(parts), sound)


@pytest.mark.parametrize(
    ("container", "codec", "media_type"),
    [
        ("mp4", "h264", "video/mp4"),
        ("mov", "h264", "video/quicktime"),
        ("matroska", "h264", "video/x-matroska"),
        ("avi", "mpeg4", "video/x-msvideo"),
    ],
)
def test_a_copy_without_tags_keeps_the_pictures_and_the_sound(container, codec, media_type):
    original = video(container, codec, rotated=container in ("mp4", "mov"))
    copy = recordings.without_tags(original, media_type)
    assert PLACE.encode() in original
    assert PLACE.encode() not in copy
    assert copy == recordings.without_tags(original, media_type)
    assert all(is_flag(picture) for _, picture in recordings.frames(copy, 2))
    assert sum(map(len, recordings.samples(copy))) >= 3 * recordings.SAMPLE_RATE


@pytest.mark.parametrize(
    ("container", "codec", "media_type"),
    [
        ("mp3", "mp3", "audio/mpeg"),
        ("wav", "pcm_s16le", "audio/wav"),
        ("flac", "flac", "audio/flac"),
        ("ogg", "libopus", "audio/ogg"),
        ("mp4", "aac", "audio/mp4"),
    ],
)
def test_sound_loses_its_tags_too(container, codec, media_type):
    import av

    original = io.BytesIO()
    with av.open(original, "w", format=container) as file:
        file.metadata["title"] = PLACE
        track = file.add_stream(codec, 16000, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 16000), np.float32), "fltp", "mono")
        frame.sample_rate, frame.pts = 16000, 0
        file.mux([*track.encode(frame), *track.encode(None)])
    copy = recordings.without_tags(original.getvalue(), media_type)
    assert PLACE.encode() in original.getvalue()
    assert PLACE.encode() not in copy
    assert sum(map(len, recordings.samples(copy))) == pytest.approx(16000, abs=2000)
