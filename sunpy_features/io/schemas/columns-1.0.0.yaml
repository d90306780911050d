%YAML 1.1
---
$schema: http://stsci.edu/schemas/yaml-schema/draft-01
id: asdf://sunpy-features/schemas/columns-1.0.0
title: Named columns of equal length
type: object
properties:
  rows:
    description: A record array with a field for each column.
    tag: tag:stsci.edu:asdf/core/ndarray-1.*
  units:
    description: The unit of each column that has one, as astropy spells it. uSH is a millionth of a solar hemisphere.
    type: object
    additionalProperties: {type: string}
  time_scales:
    description: The scale of each column of times. Such a column holds two numbers whose sum is the Julian date.
    type: object
    additionalProperties: {type: string}
required: [rows, units, time_scales]
additionalProperties: false
...
