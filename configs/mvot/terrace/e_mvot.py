"""terrace_cpu.py under E-MVOT."""

_base_ = ["../terrace_cpu.py"]

model = dict(head=dict(loss=dict(cost="E")))
