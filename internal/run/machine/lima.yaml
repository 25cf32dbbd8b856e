# The virtual machine in which Belay's sandboxes run. `belay engine setup` installs the rest.
minimumLimaVersion: 2.0.0

base:
- template:_images/debian-13

# No folder is mounted and no port is forwarded, whatever Lima's own defaults say.
plain: true

ssh:
  loadDotSSHPubKeys: false
  forwardAgent: false
  forwardX11: false
