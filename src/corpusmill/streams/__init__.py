"""Events, the pipes that put them into streams, and the processors that read those."""
