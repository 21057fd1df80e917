"""Which command lines the user's rules allow or deny.

Allowing must be sure, so it accepts a small part of bash. Denying must miss nothing, so it reads any text.
"""

from tenon.policy.command_rules.allow_rules import is_allowed, rules_to_allow
from tenon.policy.command_rules.deny_rules import commands_in, denied_by
from tenon.policy.command_rules.read_only import only_reads

__all__ = ["commands_in", "denied_by", "is_allowed", "only_reads", "rules_to_allow"]
