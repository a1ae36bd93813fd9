"""The user's own names and source lines, for a front end that builds a program from their calls.

def define_tensor(self, shape):
    tensor.site = call_site()  # cheap: nothing is read yet
    ...
error.with_label(tensor.site.label("declared here", tensor=tensor.site.name()))
"""

from errbridge.naming._site import CallSite, call_site

__all__ = ["CallSite", "call_site"]

CallSite.__module__ = call_site.__module__ = __name__
