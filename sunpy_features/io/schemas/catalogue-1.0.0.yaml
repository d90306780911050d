%YAML 1.1
---
$schema: http://stsci.edu/schemas/yaml-schema/draft-01
id: asdf://sunpy-features/schemas/catalogue-1.0.0
title: The features found in one image
type: object
properties:
  kind:
    enum: [features, bright_points, sunspot_groups]
  grid:
    type: object
    properties:
      header:
        description: The image's FITS keywords, which give its WCS.
        type: object
      shape:
        description: Rows and columns.
        type: array
        items: {type: integer, minimum: 1}
        minItems: 2
        maxItems: 2
      nominal:
        description: Whether the pointing or the date is made up, so that only sizes are real.
        type: boolean
    required: [header, shape, nominal]
  footprints:
    description: Feature i has pixels[offsets[i]:offsets[i + 1]], each of which is row * columns + column.
    type: object
    properties:
      pixels: {tag: "tag:stsci.edu:asdf/core/ndarray-1.*"}
      offsets: {tag: "tag:stsci.edu:asdf/core/ndarray-1.*"}
    required: [pixels, offsets]
  columns:
    $ref: columns-1.0.0
  layers:
    description: Further images on the grid.
    type: object
    additionalProperties: {tag: "tag:stsci.edu:asdf/core/ndarray-1.*"}
  tables:
    description: The features' parts. The id column names the feature.
    type: object
    additionalProperties: {$ref: columns-1.0.0}
  time:
    description: The time that the positions refer to, as two numbers whose sum is the Julian date.
    type: object
    properties:
      jd: {type: array, items: {type: number}, minItems: 2, maxItems: 2}
      scale: {type: string}
    required: [jd, scale]
  meta:
    description: Provenance.
    type: object
required: [kind, grid, footprints, columns, layers, tables, time, meta]
additionalProperties: false
...
