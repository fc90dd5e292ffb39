# An image with Python and kopf.
image: ""
# The folder on the node that stands for the cloud.
cloud: ""
# The release's own Widgets.
widgets: [first, second]
hook:
  # Adds a pre-delete hook that deletes every Widget.
  enabled: false
  # The safety flag. Without it the hook fails, and so does the uninstall.
  deletionConfirmed: false
