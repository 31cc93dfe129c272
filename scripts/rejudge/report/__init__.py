"""The pages that people read: the report, a project's index, the rating page and the calibration page."""
