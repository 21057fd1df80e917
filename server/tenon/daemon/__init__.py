"""The one server behind all of a user's windows. It hosts the projects, and a front end for each client."""
