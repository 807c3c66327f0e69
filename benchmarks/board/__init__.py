"""Every feature beside its fastest peer: in the library, as a command and over HTTP."""
