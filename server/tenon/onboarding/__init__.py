"""Setting Tenon up and checking it: setup, doctor, import and the MCP servers.

Every front end may use this package. Its functions return values, or take a callback to ask or to report.
"""
