import numpy as np
import pytest
import torch
from fisheye_data import read_corner_lists, reference_camera, reference_values, rotation_matrix, stereo_board_views

from mvgeo_plugin.geometry import PinholeCamera, Rig, UnifiedCamera, looking_down

MATRIX = np.array([[530.0, 0.4, 255], [0, 520, 250], [0, 0, 1]])
LENS = np.array([-0.06, 0.17, 7e-4, 6e-4])
ROTATION, TRANSLATION = rotation_matrix([0.2, -0.1, 0.7]), np.array([0.3, -0.2, 2.0])


def posed(xi, lens=LENS):
    return UnifiedCamera(MATRIX, xi, lens, ROTATION, TRANSLATION)


def directions(degrees_off_axis):
    angles = np.radians(degrees_off_axis)
    bearings = np.random.uniform(0, 2 * np.pi, np.shape(angles))
    return np.stack([np.sin(angles) * np.cos(bearings), np.sin(angles) * np.sin(bearings), np.cos(angles)], -1)


def fold_in_degrees(xi):
    return np.degrees(np.arccos(-min(xi, 1 / xi))) if xi else 90


def rms(errors):
    return np.sqrt(np.square(errors).sum(-1).mean())


@pytest.mark.parametrize("name", ["tum_left", "kitti360_image_02"])
@pytest.mark.parametrize("key", ["pixels", "pixels_with_zero_distortion"])
def test_projection_and_lifting_reproduce_opencvs_vectors(real_data, name, key):
    vectors = reference_values(real_data)["projection_vectors"][name]
    camera = reference_camera(vectors["camera"] | ({} if key == "pixels" else {"k1_k2_p1_p2": None}))
    points = np.array(vectors["points"])
    (pixels, projected), (rays, lifted) = camera.project(points), camera.lift(vectors[key])
    assert projected.all() and lifted.all()
    np.testing.assert_allclose(pixels, vectors[key], atol=1e-9, rtol=0)
    np.testing.assert_allclose(rays, points / np.linalg.norm(points, axis=1, keepdims=True), atol=1e-11, rtol=0)


def test_real_corners_map_through_the_boards_plane(real_data):
    views = stereo_board_views(real_data)
    pixels, valid = map(np.concatenate, zip(*(view.mapped_corners() for view in views), strict=True))
    errors = pixels - np.concatenate([view.corners[1] for view in views])
    expected = reference_values(real_data)["stereo"]["five_parameter"]["plane_transfer_1_to_2"]
    assert valid.sum() == len(errors) == 1680
    assert round(rms(errors), 2) == 0.63 and rms(errors) == pytest.approx(expected["rms_px"], abs=1e-6)
    assert np.linalg.norm(errors, axis=1).max() == pytest.approx(expected["max_px"], abs=1e-6)


@pytest.mark.parametrize("model", ["five_parameter", "full"])
def test_a_real_board_reprojects_with_opencvs_error(real_data, model):
    fit = reference_values(real_data)["mono"][model]
    boards, corners = read_corner_lists(real_data, "omni_calib_data.xml", objectPoints=3, imagePoints=2)
    lens, poses = reference_camera(fit["camera"]), zip(fit["board_rvecs"], fit["board_tvecs"], strict=True)
    pixels, valid = Rig(lens.with_pose(rotation_matrix(rvec), tvec) for rvec, tvec in poses).project(boards[0])
    assert valid.all() and rms(pixels - corners) == pytest.approx(fit["rms_px"], abs=1e-5)


@pytest.mark.parametrize("xi", [0, 0.6, 1, 1.8, 4.3])
@pytest.mark.parametrize("lens", [None, LENS], ids=["ideal", "distorted"])
def test_lifting_undoes_projection(xi, lens):
    # Up to xi = 1, the pixel runs off to infinity at the fold.
    camera, rays = posed(xi, lens), directions(np.linspace(0, fold_in_degrees(xi) * (0.99 if xi > 1 else 0.75), 300))
    rays = rays @ ROTATION
    pixels, projected = camera.project(camera.centre.numpy() + rays * np.random.uniform(0.1, 50, (300, 1)))
    found, lifted = camera.lift(pixels)
    assert projected.all() and lifted.all()
    np.testing.assert_allclose(found, rays, atol=1e-9)


@pytest.mark.parametrize("xi", [0, 0.6, 1.8, 4.3])
def test_projection_is_valid_up_to_the_fold(xi):
    fold = fold_in_degrees(xi)
    pixels, valid = UnifiedCamera(MATRIX, xi).project(directions([0, fold - 0.1, fold, fold + 0.1, 180]))
    assert valid.tolist() == [True, True, False, False, False] and np.isfinite(pixels).all()


def test_a_stereographic_lens_misses_only_what_is_straight_behind():
    assert UnifiedCamera(MATRIX, 1).project(directions([90, 175, 180]))[1].tolist() == [True, True, False]


def test_pixels_beyond_the_fold_have_no_ray():
    rim = 1 / np.sqrt(1.8**2 - 1)
    rays, valid = UnifiedCamera(np.eye(3), 1.8).lift([[0.999 * rim, 0], [0, 1.001 * rim], [1e9, 0]])
    assert valid.tolist() == [True, False, False] and np.isfinite(rays).all()


def test_the_lens_polynomial_can_fold_first():
    # It turns back at an ideal radius of 1 / sqrt(3 * 0.3), which xi = 1 reaches at 93 degrees.
    assert UnifiedCamera(MATRIX, 1, [-0.3, 0, 0, 0]).project(directions([92, 94]))[1].tolist() == [True, False]


def test_pixels_at_and_above_the_horizon_have_a_ray_but_no_place_on_the_floor():
    rotation = looking_down(0.0)
    camera = UnifiedCamera(np.eye(3), 2, None, rotation, -rotation @ [1, 2, 3])
    pixels = [[0, 0], [0.499, 0], [0.5, 0], [0.51, 0]]  # The horizon lies at 1 / xi.
    points, on_floor = camera.lift_to_height(pixels)
    assert camera.lift(pixels)[1].all() and on_floor.tolist() == [True, True, False, False]
    assert points[0].tolist() == [1, 2, 0] and np.isfinite(points).all()


def test_xi_of_zero_is_the_pinhole():
    unified, pinhole = posed(0), PinholeCamera(MATRIX, LENS, ROTATION, TRANSLATION)
    for method, values in (("project", np.random.normal(0, 3, (200, 3))), ("lift", np.random.rand(200, 2) * 512)):
        (found, valid), (expected, expected_valid) = (getattr(camera, method)(values) for camera in (unified, pinhole))
        assert valid.any() and np.array_equal(valid, expected_valid)
        np.testing.assert_allclose(found, expected, atol=1e-12, rtol=1e-10)


def differentiable_camera(intrinsics, xi, lens, turn, translation):
    matrix = torch.eye(3, dtype=torch.float64).index_put(
        (torch.tensor([0, 0, 0, 1, 1]), torch.tensor([0, 1, 2, 1, 2])), intrinsics
    )
    rotation = torch.linalg.matrix_exp(torch.linalg.cross(torch.eye(3, dtype=torch.float64), turn[None]))
    return UnifiedCamera(matrix, xi, lens, rotation, translation)


def leaves(*values):
    return [torch.tensor(value, dtype=torch.float64, requires_grad=True) for value in values]


def parameters(xi):
    return leaves([530, 0.4, 255, 520, 250], xi, LENS, [0.2, -0.1, 0.7], [0.3, -0.2, 2])


@pytest.mark.parametrize("xi", [0.6, 1, 1.8])
@pytest.mark.parametrize(
    ("method", "values"),
    [
        ("project", [[0, 0, 5], [3, -1, 2.5]]),
        ("lift", [[255, 250], [60, 400]]),
        ("lift_to_height", [[255, 250], [200, 330]]),
    ],
)
def test_gradients_in_points_and_parameters(xi, method, values):
    def answer(values, *camera):
        found, valid = getattr(differentiable_camera(*camera), method)(values)
        assert valid.all()
        return found

    assert torch.autograd.gradcheck(answer, (*leaves(values), *parameters(xi)))


@pytest.mark.parametrize("xi", [0, 1, 1.8])
@pytest.mark.parametrize(
    ("method", "good", "bad"),
    [
        ("project", [1, 1, 5], [[np.nan, 0, 5], [0, np.inf, 5], [0, 0, -np.inf]]),
        ("lift", [200, 300], [[np.nan, 0], [0, np.inf], [-np.inf, np.inf]]),
    ],
)
def test_input_that_is_not_finite_is_invalid_and_spoils_no_gradient(xi, method, good, bad):
    found, valid = getattr(posed(xi), method)([good, *bad])
    assert valid.tolist() == [True, False, False, False] and np.isfinite(found).all()

    def gradients(values):
        found, valid = getattr(differentiable_camera(*(camera := parameters(xi))), method)(*leaves(values))
        return torch.autograd.grad(found[valid].sum(), camera[:4])

    torch.testing.assert_close(gradients([good, *bad]), gradients([good]))


def test_the_cameras_own_centre_is_invalid_with_a_finite_gradient():
    (point,) = leaves([0, 0, 0])
    pixel, valid = UnifiedCamera(MATRIX, 1.8, LENS).project(point)
    assert not valid and torch.autograd.grad(pixel.sum(), point)[0].isfinite().all()


@pytest.mark.parametrize("shape", [(), (1,), (2, 3, 4), (0,), (3, 0)])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_batches_keep_their_shape_type_and_device(device, shape, dtype):
    camera, points = posed(1.8), torch.rand(*shape, 3, dtype=dtype, device=device)
    pixels, projected = camera.project(points)
    rays, lifted = camera.lift(pixels)
    assert (pixels.shape, rays.shape, projected.shape, lifted.shape) == ((*shape, 2), (*shape, 3), shape, shape)
    assert pixels.dtype == rays.dtype == dtype and pixels.device == rays.device == points.device
    one_by_one = [camera.project(point)[0] for point in points.reshape(-1, 3).tolist()]
    np.testing.assert_allclose(pixels.cpu(), np.reshape(one_by_one, (*shape, 2)), atol=1e-3)


def test_cameras_that_differ_only_in_xi_have_different_keys():
    assert posed(1.8).key == posed(1.8).key != posed(1.7).key


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (dict(xi=-0.1), "xi must not be negative"),
        (dict(xi=np.nan), "xi must be finite"),
        (dict(xi=[1, 2]), "xi must have shape"),
        (dict(xi=1, image_size=(512, 0)), "image_size must be"),
        (dict(xi=1, image_size=(512.5, 512)), "image_size must be"),
    ],
)
def test_bad_parameters_are_named(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        UnifiedCamera(MATRIX, **arguments)
