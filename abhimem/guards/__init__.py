"""Whether a tool call breaks a remembered rule. It runs in the hook, so it is kept light."""
