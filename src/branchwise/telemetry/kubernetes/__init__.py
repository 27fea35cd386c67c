"""A Kubernetes cluster's objects, read from saved output or from the API's JSON."""
