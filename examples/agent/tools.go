package main

import (
	"bytes"
	"context"
	"errors"
	"image"
	"image/draw"
	"image/png"
	"slices"

	"github.com/paddock/paddock/client"
)

type sale struct {
	Month string `json:"month"`
	Units int    `json:"units"`
}

func shop() client.Provider {
	tools := []client.Tool{
		client.Func("sales", "Lists the units sold in each month.", func(context.Context, struct{}) ([]sale, error) {
			return []sale{{"January", 120}, {"February", 90}, {"March", 210}, {"April", 160}}, nil
		}),
		client.Func("chart", "Draws a bar for each number, as a PNG.", chart),
	}
	for i := range tools {
		tools[i].Annotations.ReadOnly = true
	}
	return client.Provider{Name: "shop", Tools: tools}
}

func chart(_ context.Context, values []float64) ([]byte, error) {
	const barWidth, height = 20, 100
	if len(values) == 0 || len(values) > 100 || slices.Min(values) < 0 {
		return nil, errors.New("give 1 to 100 numbers, none of them negative")
	}
	picture := image.NewGray(image.Rect(0, 0, barWidth*len(values), height))
	for i, value := range values {
		top := height - int(value/max(slices.Max(values), 1)*height)
		draw.Draw(picture, image.Rect(i*barWidth+2, top, (i+1)*barWidth-2, height), image.White, image.Point{}, draw.Src)
	}
	var file bytes.Buffer
	err := png.Encode(&file, picture)
	return file.Bytes(), err
}
