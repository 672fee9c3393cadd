apiVersion: v2
name: bench
version: 0.0.0
