"""The poster's own method, with its 3D history. Its fusion helps a weak detector and harms a strong one."""

_base_ = ["retinanet_r18_kitti.py"]

model = dict(viewpoint_head=dict(generator="history_3d", fusion="published"))
