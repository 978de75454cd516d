"""Calls between the manager and an agent, as DIDComm v2 authenticated encryption."""
