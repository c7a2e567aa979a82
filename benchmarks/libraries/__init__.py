"""The same few functions in each library, each in its fastest form, for workloads to share.

Images are channels-last, and filters are (height, width, in, out).
"""
