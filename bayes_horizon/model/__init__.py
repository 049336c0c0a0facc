"""From a specification and a table of counts to posterior draws."""
