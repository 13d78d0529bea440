site_name: Parlour
use_directory_urls: false
theme:
  name: readthedocs
  highlightjs: false # It would be fetched from another site.
hooks: [docs/hook.py]
validation:
  anchors: warn
  unrecognized_links: warn
# The hook gives each page its path in the repository.
nav:
  - Home: README.md
  - docs/start.md
  - docs/olympics.md
  - docs/tropico.md
  - docs/interfaces.md
  - docs/openspiel.md
  - docs/training.md
  - docs/method.md
  - docs/evaluation.md
  - docs/bots.md
  - docs/reviews.md
  - docs/memory.md
  - docs/playing.md
  - docs/speed.md
  - docs/extending.md
  - docs/reference.md
  - docs/commands.md
  - benchmarks/README.md
  - CHANGELOG.md
