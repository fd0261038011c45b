"""Readers and writers. Ids are text, and every check of a file happens here."""
