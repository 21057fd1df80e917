"""Whether an action may go ahead: modes, bounds, standing rules and the user's approvals."""
