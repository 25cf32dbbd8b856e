package screens

import (
	"bytes"
	"fmt"
	"image"
	_ "image/jpeg" // the formats that surfaces return
	_ "image/png"

	"github.com/belay-host/belay/tool"
)

// dimensions says which space the points of a picture are in.
func dimensions(picture tool.Image) string {
	config, _, err := image.DecodeConfig(bytes.NewReader(picture.Data))
	if err != nil {
		return ""
	}
	return fmt.Sprintf("%dx%d; a target @x,y is a point of this picture", config.Width, config.Height)
}
