"""Times acl alternately with other engines."""
