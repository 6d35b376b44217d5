import cv2
import numpy as np
import pytest

from mvgeo_plugin.fisheye.calibration import find_lamp
from mvgeo_plugin.fisheye.calibration.lamp_finding import find_lights
from mvgeo_plugin.fisheye.calibration.tracks import stands_still

PATH = np.column_stack([np.linspace(20.3, 140.8, 12), np.linspace(90.6, 30.1, 12)])


def frame_with(*lights):
    """A dark image with discs (x, y, radius, colour), drawn eight times too large and shrunk."""
    large = np.full((960, 1280, 3), 10, np.uint8)
    for x, y, radius, colour in lights:
        cv2.circle(large, (round(16 * (8 * x + 3.5)), round(16 * (8 * y + 3.5))), 128 * radius, colour, -1, shift=4)
    return cv2.resize(large, (160, 120), interpolation=cv2.INTER_AREA)


def write_frames(folder, images):
    folder.mkdir()
    for frame, image in enumerate(images):
        cv2.imwrite(str(folder / f"cam3_{frame + 100}.png"), image)
    return folder


@pytest.mark.parametrize(("colour", "degrees"), [((0, 0, 255), 0), ((0, 255, 0), 120), ((255, 0, 0), -120)])
def test_a_light_has_its_centre_and_hue(colour, degrees):
    for x, y in PATH[::4]:
        ((*centre, _, hue),) = find_lights(frame_with((x, y, 4, colour)), 128)
        assert centre == pytest.approx([x, y], abs=0.1)
        assert np.degrees(hue) == pytest.approx(degrees, abs=1)


def test_lights_in_neighbouring_rows_and_in_corners_count_once():
    image = np.zeros((40, 40, 3), np.uint8)
    image[:3, :3] = image[4:7, 10:13] = image[8:11, 20:25] = image[-3:, -3:] = 255
    image[20, 20] = 255  # A hot pixel.
    lights = find_lights(image, 128)
    assert lights[:, :2].tolist() == [[1, 1], [11, 5], [22, 9], [38, 38]]
    assert np.isnan(lights[:, 3]).all()


def test_the_lamp_is_told_from_a_sign_and_a_reflection(tmp_path):
    white, sign = (255, 255, 255), (30, 20, 9, (0, 255, 0))
    images = [frame_with(sign, (x, y, 5, white), (x, y + 20, 3, (150, 150, 150))) for x, y in PATH]
    images[2] = frame_with(sign)
    images[5] = frame_with(sign, (*PATH[5], 5, white), (130, 100, 5, white))
    images[7] = np.full_like(images[0], 200)
    track = find_lamp(write_frames(tmp_path / "north", images))
    shown = np.setdiff1d(range(12), [2, 5, 7])
    assert (track.name, track.image_size, track.frames.tolist()) == ("north", (160, 120), (shown + 100).tolist())
    assert np.abs(track.pixels - PATH[shown]).max() < 0.1
    assert track.skipped == {"too bright": 1, "without the lamp": 1, "with several lights": 1}


def test_a_video(tmp_path):
    video = cv2.VideoWriter(str(tmp_path / "south.avi"), cv2.VideoWriter_fourcc(*"MJPG"), 10, (160, 120))
    for x, y in PATH:
        video.write(frame_with((x, y, 5, (255, 200, 100))))
    video.release()
    track = find_lamp(tmp_path / "south.avi")
    assert (track.name, track.frames.tolist()) == ("south", list(range(12)))
    assert np.abs(track.pixels - PATH).max() < 0.3


def test_standing_still_agrees_with_a_loop():
    pixels = np.random.default_rng(0).uniform(0, 60, (300, 2))
    cells = pixels // 3
    expected = [(np.abs(cells - cell).max(1) <= 1).sum() >= 7 for cell in cells]
    assert 0 < sum(expected) < len(expected)
    assert stands_still(pixels, 65).tolist() == expected


def test_recordings_without_a_lamp_are_refused(tmp_path):
    dark, sign = frame_with(), frame_with((30, 20, 5, (0, 255, 0)))
    cases = {
        "holds no images": [],
        "2 without the lamp": [dark] * 2,
        "6 without the lamp": [sign] * 6,
        "1 too bright": [dark + 200],
        "frame 101 is 160 x 60": [dark, dark[:60]],
    }
    for number, (cause, images) in enumerate(cases.items()):
        with pytest.raises(ValueError, match=f"camera{number}.*{cause}"):
            find_lamp(write_frames(tmp_path / f"camera{number}", images))
    with pytest.raises(ValueError, match="between 1 and 255, got 0"):
        find_lamp(tmp_path, threshold=0)
