%YAML 1.1
---
$schema: http://stsci.edu/schemas/yaml-schema/draft-01
id: asdf://sunpy-features/schemas/region-1.0.0
title: One feature
type: object
properties:
  catalogue:
    description: A catalogue of this feature alone.
    tag: asdf://sunpy-features/tags/catalogue-1.*
required: [catalogue]
additionalProperties: false
...
