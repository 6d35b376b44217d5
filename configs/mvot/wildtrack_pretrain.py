"""2D pretraining for wildtrack.py, on the view loss alone. The length and the rate are our choice."""

_base_ = ["wildtrack.py"]

model = dict(head=None)
load_from = None
train_cfg = dict(max_epochs=10)
optim_wrapper = dict(optimizer=dict(lr=5e-4))
val_cfg = val_dataloader = val_evaluator = None
test_cfg = test_dataloader = test_evaluator = None
