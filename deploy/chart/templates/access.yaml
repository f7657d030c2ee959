{{ include "phasegate.file" (list . "manifests/access.yaml") }}
