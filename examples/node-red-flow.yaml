# Drags two nodes onto an empty Node-RED flow, wires them and deploys:
#
#   belay run examples/node-red-flow.yaml --var site=127.0.0.1:1880
name: Wire and deploy a flow
vars:
  site:
grants:
  sites:
    - ${site}
  allow:
    - POST ${site}/flows
    - WEBSOCKET ${site}/comms
steps:
  - open: http://${site}/
  - wait:
      timeout: 50
      expect:
        title: Flow 1
  # The canvas has no elements to drop on, so these two end at points of the window.
  - drag: '"inject"'
    to: "@350,200"
    expect:
      text: timestamp
  - drag: '"debug"'
    to: "@650,200"
    expect:
      text: debug 1
  - drag: '"port-output"'
    to: '"port-input"'
  - click: link "Deploy"
expect:
  text: Successfully deployed
