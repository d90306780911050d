%YAML 1.1
---
$schema: http://stsci.edu/schemas/yaml-schema/draft-01
id: asdf://sunpy-features/schemas/tracks-1.0.0
title: Features followed through a series of frames
type: object
properties:
  kind:
    enum: [bright_points, sunspot_groups]
  catalogues:
    description: What was found in each frame.
    type: array
    items: {tag: "asdf://sunpy-features/tags/catalogue-1.*"}
  columns:
    description: A row for each track.
    $ref: columns-1.0.0
  history:
    description: A row for each sighting, sorted by track and frame.
    $ref: columns-1.0.0
  events:
    description: A row for each merge or split.
    $ref: columns-1.0.0
  meta:
    description: Provenance.
    type: object
required: [kind, catalogues, columns, history, events, meta]
additionalProperties: false
...
