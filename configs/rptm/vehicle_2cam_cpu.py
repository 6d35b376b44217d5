"""A few hundred vehicles, each seen once by two cameras. The first camera's crops ask for the second's."""

_base_ = ["own_images.py"]

model = dict(head=dict(num_classes=405))

data_root = "data/vehicle_2cam/"
dataset = dict(
    data_root=data_root,
    parts=dict(train="images/train", test="images/test"),
    pattern=r"(?P<identity>.+)_cam(?P<camera>\d+)",
    query_camera=1,
)
train_dataloader = val_dataloader = test_dataloader = dict(dataset=dataset)
# With one match for each query, there are no neighbours to re-rank by.
val_evaluator = test_evaluator = dict(rerank=None)
