"""Generating text with language models, in acl and in its peers."""
