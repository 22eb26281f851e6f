"""Which server to talk to and as whom: kubeconfigs, certificates and tokens."""
