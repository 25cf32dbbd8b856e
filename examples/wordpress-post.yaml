# Signs in to WordPress, writes a post with a picture in the block editor, and publishes it:
#
#   belay secret set wordpress --site blog.example
#   belay run examples/wordpress-post.yaml --var url=https://blog.example --var site=blog.example \
#     --var user=alice --var folder=$PWD --var file=loaf.png
#
# It closes the welcome guide, which WordPress shows a user once. Leave that step out after that.
name: Publish a post with a picture
vars:
  site:
  url:
  user:
  folder:
  file:
  title: Rye & caraway
  text: "Baked on *Fridays*.\nOrder by noon."
grants:
  sites:
    - ${site}
  secrets:
    - wordpress
  read:
    - ${folder}
  allow:
    - POST ${site}/*
    - PUT ${site}/*
    - GET ${site}/*
    - OPTIONS ${site}/*
    - upload ${site}
steps:
  - open: ${url}/wp-admin/post-new.php
  - type: textbox "Username"
    text: ${user}
  - type: textbox "Password"
    secret: wordpress
    submit: true
  - wait: Welcome to the block editor
    timeout: 40
  - click: button "Close dialog"
  - type: textbox "Add title"
    text: ${title}
  - click: button "Add default block"
  - type: textbox "Empty block"
    text: ${text}
  - click: button "Toggle block inserter"
  - type: searchbox "Search for blocks and patterns"
    text: image
  - click: option "Image"
  - upload: button "Upload"
    paths:
      - ${folder}/${file}
    expect:
      text: Crop
  - click: button "Publish"
    expect:
      text: Are you ready to publish?
  - click: 'button "Publish" #2'
expect:
  text: is now live
