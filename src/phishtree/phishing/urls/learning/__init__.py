"""Growing a detector from labelled links. Checking a link needs none of this."""
