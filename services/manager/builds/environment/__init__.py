"""Where code is compiled, run and tested: the sandbox, the toolchains and their packages."""
