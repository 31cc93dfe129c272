"""The pages that people read: the report, and the rating page of an audit."""
