"""The default detector: the published stages, guided by a learned text prior."""
