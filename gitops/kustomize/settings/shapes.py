"""The fields of a kustomization, and of the files and built-in plugins that it can name."""

from gitops.kustomize.settings.shape_check import Record

TYPE = Record(group=str, version=str, kind=str)
IDENTITY = TYPE.plus(name=str, namespace=str)
SELECTOR = IDENTITY.plus(labelSelector=str, annotationSelector=str)
METADATA = Record(name=str, namespace=str, labels=dict, annotations=dict)
FIELD_SPECS = [TYPE.plus(path=str, create=bool)]

IMAGE = Record(name=str, newName=str, newTag=str, tagSuffix=str, digest=str)
REPLICA = Record(name=str, count=int)
PATCH = Record(
    path=str, patch=str, target=SELECTOR, options=Record(allowNameChange=bool, allowKindChange=bool)
)

HELM_GLOBALS = Record(chartHome=str, configHome=str)
HELM_CHART = Record(
    **dict.fromkeys(("name", "version", "repo", "releaseName", "namespace", "nameTemplate"), str),
    **dict.fromkeys(("valuesFile", "valuesMerge", "kubeVersion"), str),
    **dict.fromkeys(("includeCRDs", "skipHooks", "skipTests", "debug", "devel"), bool),
    additionalValuesFiles=[str],
    apiVersions=[str],
    valuesInline=object,
)

GENERATOR_OPTIONS = Record(labels=dict, annotations=dict, disableNameSuffixHash=bool, immutable=bool)
CONFIG_MAP = Record(
    name=str,
    namespace=str,
    behavior=str,
    literals=[str],
    files=[str],
    envs=[str],
    env=str,
    options=GENERATOR_OPTIONS,
)
SECRET = CONFIG_MAP.plus(type=str)

FIELD_OPTIONS = Record(delimiter=str, index=int, encoding=str, create=bool)
REPLACEMENT = Record(
    source=IDENTITY.plus(fieldPath=str, options=FIELD_OPTIONS),
    sourceValue=str,
    targets=[Record(select=SELECTOR, reject=[SELECTOR], fieldPaths=[str], options=FIELD_OPTIONS)],
)
REPLACEMENTS = [REPLACEMENT.plus(path=str)]
VALUE_TARGETS = Record(targets=[Record(selector=SELECTOR, fieldPath=str, filePathPosition=int)])

KUSTOMIZATION = Record(
    apiVersion=str,
    kind=str,
    metadata=METADATA,
    resources=[str],
    bases=[str],
    components=[str],
    configMapGenerator=[CONFIG_MAP],
    secretGenerator=[SECRET],
    generatorOptions=GENERATOR_OPTIONS,
    generators=[str],
    helmCharts=[HELM_CHART],
    helmGlobals=HELM_GLOBALS,
    helmChartInflationGenerator=[object],
    patches=[PATCH],
    patchesJson6902=[PATCH],
    patchesStrategicMerge=[str],
    namespace=str,
    namePrefix=str,
    nameSuffix=str,
    labels=[Record(pairs=dict, includeSelectors=bool, includeTemplates=bool, fields=FIELD_SPECS)],
    commonLabels=dict,
    commonAnnotations=dict,
    replicas=[REPLICA],
    images=[IMAGE],
    imageTags=[IMAGE],
    replacements=REPLACEMENTS,
    transformers=[str],
    validators=[str],
    vars=[Record(name=str, objref=IDENTITY.plus(apiVersion=str), fieldref=Record(fieldPath=str))],
    configurations=[str],
    crds=[str],
    openapi=dict,
    buildMetadata=[str],
    sortOptions=Record(order=str, legacySortOptions=Record(orderFirst=[str], orderLast=[str])),
)

CONFIGURATION = Record(
    namePrefix=FIELD_SPECS,
    nameSuffix=FIELD_SPECS,
    namespace=FIELD_SPECS,
    commonLabels=FIELD_SPECS,
    labels=FIELD_SPECS,
    templateLabels=FIELD_SPECS,
    commonAnnotations=FIELD_SPECS,
    nameReference=[TYPE.plus(fieldSpecs=FIELD_SPECS)],
    varReference=FIELD_SPECS,
    images=FIELD_SPECS,
    replicas=FIELD_SPECS,
)
