"""Cycles of whole networks on Arm cores, modelled from emulated runs. See docs/arm.md."""
