"""The parts of moderation that every service runs: the policy, the word list and secret masking."""
