# A script. Copies the object file INPUT to OUTPUT, with only the symbols that match KEEP global.

# GCC marks the static variables of inline functions as unique, and objcopy makes those local only
# once they are weak.
execute_process(COMMAND ${NM} --defined-only ${INPUT} OUTPUT_VARIABLE symbols
                COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL " u [^\n]+" weaken "${symbols}")
list(TRANSFORM weaken REPLACE "^ u " "--weaken-symbol=")

execute_process(COMMAND ${OBJCOPY} ${weaken} ${INPUT} ${OUTPUT} COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND ${OBJCOPY} --wildcard --keep-global-symbol=${KEEP} ${OUTPUT}
                COMMAND_ERROR_IS_FATAL ANY)
