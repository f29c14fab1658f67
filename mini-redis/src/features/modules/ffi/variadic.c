/* Rust cannot define a function that takes `...`, so these few hand their arguments over to it. */

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* All are in variadic.rs. */
void *mini_redis_take_call(void *context, const char *name, const char *format, va_list *arguments);
int mini_redis_take_replicate(void *context, const char *name, const char *format, va_list *arguments);
int mini_redis_take_hash_get(void *key, int flags, va_list *arguments);
int mini_redis_take_hash_set(void *key, int flags, va_list *arguments);
void *mini_redis_take_string(void *context, const char *text, size_t length);
int mini_redis_take_error(void *context, const char *text);
void mini_redis_take_log(void *context, const char *level, const char *text);
void mini_redis_take_io_log(void *io, const char *level, const char *text);

void *mini_redis_next_pointer(va_list *arguments) { return va_arg(*arguments, void *); }
long long mini_redis_next_integer(va_list *arguments) { return va_arg(*arguments, long long); }

#define WITH_ARGUMENTS(last, statement) \
    va_list arguments;                  \
    va_start(arguments, last);          \
    statement;                          \
    va_end(arguments)

/* The statement sees what printf would have written, as `text` and `length`. */
#define WITH_TEXT(format, statement)                                  \
    WITH_ARGUMENTS(format, int measured = vsnprintf(NULL, 0, format, arguments)); \
    size_t length = measured < 0 ? 0 : (size_t)measured;              \
    char *text = calloc(length + 1, 1);                               \
    if (!text) abort();                                               \
    va_start(arguments, format);                                      \
    vsnprintf(text, length + 1, format, arguments);                   \
    va_end(arguments);                                                \
    statement;                                                        \
    free(text)

void *mini_redis_call(void *context, const char *name, const char *format, ...) {
    WITH_ARGUMENTS(format, void *reply = mini_redis_take_call(context, name, format, &arguments));
    return reply;
}

int mini_redis_replicate(void *context, const char *name, const char *format, ...) {
    WITH_ARGUMENTS(format, int status = mini_redis_take_replicate(context, name, format, &arguments));
    return status;
}

int mini_redis_hash_get(void *key, int flags, ...) {
    WITH_ARGUMENTS(flags, int status = mini_redis_take_hash_get(key, flags, &arguments));
    return status;
}

int mini_redis_hash_set(void *key, int flags, ...) {
    WITH_ARGUMENTS(flags, int count = mini_redis_take_hash_set(key, flags, &arguments));
    return count;
}

void *mini_redis_create_string_printf(void *context, const char *format, ...) {
    WITH_TEXT(format, void *string = mini_redis_take_string(context, text, length));
    return string;
}

int mini_redis_reply_with_error_format(void *context, const char *format, ...) {
    WITH_TEXT(format, int status = mini_redis_take_error(context, text));
    return status;
}

void mini_redis_log(void *context, const char *level, const char *format, ...) {
    WITH_TEXT(format, mini_redis_take_log(context, level, text));
}

void mini_redis_log_io_error(void *io, const char *level, const char *format, ...) {
    WITH_TEXT(format, mini_redis_take_io_log(io, level, text));
}
