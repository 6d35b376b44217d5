import cv2
import numpy as np
import pytest
import torch

from mvgeo_plugin.geometry import PinholeCamera, Rig, in_image

MATRIX = np.array([[800.0, 0, 640], [0, 790, 350], [0, 0, 1]])
RVEC, TVEC = np.array([1.9, 0.3, -0.2]), np.array([-1.0, 1.5, 8])
COEFFICIENTS = np.array([-0.2, 0.08, 1e-3, -2e-3, -0.01, 0.02, 0.01, 0.002, 1e-3, -1e-3, 2e-3, 5e-4])


def camera_with(count):
    return PinholeCamera(MATRIX, COEFFICIENTS[:count], cv2.Rodrigues(RVEC)[0], TVEC)


@pytest.mark.parametrize("count", [0, 4, 5, 8, 12])
def test_projection_equals_opencv_and_lifting_inverts_it(count):
    camera, points = camera_with(count), np.random.uniform((-2, -2, 0), (2, 2, 2), (200, 3))
    pixels, valid = camera.project(points)
    assert valid.all()
    expected = cv2.projectPoints(points, RVEC, TVEC, MATRIX, COEFFICIENTS[:count] if count else None)[0][:, 0]
    np.testing.assert_allclose(pixels, expected, atol=1e-8)

    rays, valid = camera.lift(pixels)
    directions = points - camera.centre.numpy()
    assert valid.all()
    np.testing.assert_allclose(rays, directions / np.linalg.norm(directions, axis=1, keepdims=True), atol=1e-9)


def test_lifting_to_a_height():
    camera, point = camera_with(5), np.array([0.5, 1.0, 0.7])
    found, valid = camera.lift_to_height(camera.project(point)[0], 0.7)
    assert valid
    np.testing.assert_allclose(found, point, atol=1e-8)
    assert not camera.lift_to_height([640.0, 20.0])[1], "this pixel shows the sky"


def test_points_behind_the_camera_or_not_finite_are_invalid():
    pixels, valid = PinholeCamera(MATRIX).project([[0, 0, -1], [0, 0, 0], [np.nan, 0, 1], [0, 0, 1]])
    assert valid.tolist() == [False, False, False, True] and np.isfinite(pixels).all()


def test_a_folded_lens_does_not_bring_far_points_into_the_image():
    distortion, far = np.array([-0.3, 0, 0, 0]), np.array([[1.75, 0.0, 1.0]])
    assert in_image(cv2.projectPoints(far, np.zeros(3), np.zeros(3), MATRIX, distortion)[0], (1280, 720))
    assert not PinholeCamera(MATRIX, distortion).project(far)[1]


def test_tensors_keep_their_shape_type_and_device(device):
    rig = Rig([camera_with(0), camera_with(5)])
    pixels, valid = rig.project(torch.rand(4, 0, 3, device=device))
    assert pixels.shape == (2, 4, 0, 2) and valid.shape == (2, 4, 0)
    assert pixels.dtype == torch.float32 and pixels.device.type == device.type


def test_gradients():
    camera = camera_with(8)
    points = torch.rand(3, 3, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(lambda values: camera.project(values)[0], points)
    pixels = camera.project(points)[0].detach().requires_grad_()
    assert torch.autograd.gradcheck(lambda values: camera.lift(values)[0], pixels)


def test_autocast_does_not_round_pixels():
    points = torch.rand(50, 3)
    with torch.autocast("cpu", torch.bfloat16):
        pixels = camera_with(5).project(points)[0]
    assert torch.equal(pixels, camera_with(5).project(points)[0])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (dict(camera_matrix=MATRIX.T), "camera_matrix must be"),
        (dict(camera_matrix=MATRIX, distortion=[0.1, 0.2]), "distortion must have"),
        (dict(camera_matrix=MATRIX, rotation=2 * np.eye(3)), "orthonormal"),
        (dict(camera_matrix=MATRIX, translation=[0, np.nan, 0]), "finite"),
    ],
)
def test_bad_parameters_are_named(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        PinholeCamera(**arguments)
