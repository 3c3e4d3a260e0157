"""Telling a fix from a patch that is aimed at the tests. Pure: files and reports in, evidence out.

See adr/varied-targets.md.
"""
