#!/bin/sh
# The image's entry point. With no arguments, or a flag first, it starts the server. Anything else is
# a command, such as `tensorwell fill ...`.
case ${1--} in
  -*) exec tensorwell-server "$@" ;;
  *) exec "$@" ;;
esac
