FROM gcr.io/oss-fuzz-base/base-builder:v1
RUN apt-get update && apt-get install -y --no-install-recommends libre2-dev ninja-build pkg-config zip
RUN pip3 install --upgrade 'cmake>=4.4'
# The targets are built against libc++, so a packaged Abseil will not do.
RUN git clone --depth 1 --branch 20260817.0 https://github.com/abseil/abseil-cpp $SRC/abseil-cpp
COPY . $SRC/hhfuzz
WORKDIR $SRC/hhfuzz
COPY .clusterfuzzlite/build.sh $SRC/
